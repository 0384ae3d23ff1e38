# Becomes its arguments. PowerShell aborts unless its cache and data folders exist or can be made, and in the sandbox
# the user's home is read-only. A missing one is therefore put in shared memory.
scratch=/dev/shm/dsh-pwsh-$UID
usable() { [[ -d $1 ]] || mkdir -p "$1" 2>/dev/null; }
have_scratch() { (umask 077 && usable "$scratch") && [[ -O $scratch && ! -L $scratch ]]; }
usable "${XDG_CACHE_HOME:-$HOME/.cache}/powershell" || { have_scratch && export XDG_CACHE_HOME=$scratch/cache; }
usable "${XDG_DATA_HOME:-$HOME/.local/share}/powershell/Modules" || { have_scratch && export XDG_DATA_HOME=$scratch/data; }
exec "$@"
