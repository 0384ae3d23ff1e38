# Prepares the loop in src/plugins/shell/dialect.cpp. Each command arrives on descriptor 3, after its length in ten
# columns, and is answered with a status line.
# Commands never see that descriptor, and the loop's own output goes nowhere, even under `set -x`.
exec 40<&3 41>&1 3<&- >/dev/null 2>&1

__dsh_next() {
  builtin local status="${__dsh_stopped:-$?}" length complaint
  builtin set +eu # Left on, they would end the shell at some later slip.
  __dsh_stopped=
  [[ -z ${__dsh_command+set} ]] || builtin echo "$status" >&40
  while IFS= TMOUT= builtin read -r -N 10 -u 40 length &&
    IFS= TMOUT= LC_ALL=C builtin read -r -N "$((length))" -u 40 __dsh_command; do
    # At an unclosed here-document bash only warns, and takes the rest of the command as its text.
    [[ $__dsh_command == *'<<'* ]] || builtin return 0
    complaint=$(builtin printf '%s\n' "$__dsh_command" | LC_ALL=C "$BASH" -O extglob -n 2>&1)
    [[ $complaint == *here-document*end-of-file* ]] || builtin return 0
    builtin echo "bash: syntax error, so nothing was run: ${complaint#*warning: }" >&41
    builtin echo 2 >&40
  done
  builtin return 1
}

# Under `set -e`, a failure ends the command instead of the shell. Inside a function it cannot.
trap '{ case $?,$-,$BASHPID,${FUNCNAME-} in *e*,$$,) __dsh_stopped=$?; builtin set +e; builtin continue 1000; esac; } 2>/dev/null' ERR
