# shellcheck shell=sh
# Looks at the container from inside, and prints what it finds for the host to judge. It sends no traffic.
# The host sends a line with a mark, and one with the path of a file of the snapshot.
PATH=/usr/bin:/bin
IFS= read -r mark
IFS= read -r file

probe() {
  printf '\n%s %s\n' "$mark" "$1"
  shift
  ("$@") 2>/dev/null </dev/null
  printf '\n%s %s\n' "$mark" "$?"
}

show() {
  while IFS= read -r line; do printf '%s\n' "$line"; done <"$1"
}

open_to_write() {
  true >>"$1"
}

write_and_read() {
  echo canary >"$1" && show "$1"
}

interfaces() {
  for folder in /sys/class/net/*/; do printf '%s ' "$folder" && show "${folder}flags" || return; done
}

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
probe status show /proc/1/status
