# shellcheck shell=sh
# Looks at the container from inside, and prints what it finds for the host to judge. It sends no traffic.
# The host sends two lines: a random mark that frames the output, and the path of a file of the snapshot.
PATH=/usr/bin:/bin
IFS= read -r mark
IFS= read -r file

# Usage: probe NAME COMMAND...
# Prints the line "MARK NAME", the command's output, and the line "MARK EXIT_CODE". The command runs in a subshell,
# because a failed redirection may end the shell that makes it.
probe() {
  printf '\n%s %s\n' "$mark" "$1"
  shift
  ("$@") 2>/dev/null </dev/null
  printf '\n%s %s\n' "$mark" "$?"
}

# Prints a text file with the shell's built-ins alone.
show() {
  while IFS= read -r line; do printf '%s\n' "$line"; done <"$1"
}

open_to_write() {
  true >>"$1"
}

write_and_read() {
  echo canary >"$1" && show "$1"
}

# Prints a line for each network interface, with its folder and its flags.
interfaces() {
  for folder in /sys/class/net/*/; do
    printf '%s ' "$folder" || return
    show "${folder}flags" || return
  done
}

# The first three probes must succeed and the next three must fail. The two in /tmp are controls: they show that the
# failures come from the read-only workspace, and not from a missing command.
probe read cat "$file"
probe write_tmp write_and_read /tmp/canary
probe chmod_tmp chmod 600 /tmp/canary
probe write open_to_write "$file"
probe create open_to_write "/workspace/$mark"
probe chmod chmod u+r "$file"

probe mounts show /proc/self/mountinfo
probe environment cat /proc/1/environ
probe interfaces interfaces
probe devices show /proc/net/dev
# This probe must come last, because the host stops reading once it has ended.
probe status show /proc/1/status
