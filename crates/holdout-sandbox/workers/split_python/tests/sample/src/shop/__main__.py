import sys


def main():
    print(sys.stdin.read().upper(), *sys.argv[1:])
    return 3


if __name__ == "__main__":
    sys.exit(main())
