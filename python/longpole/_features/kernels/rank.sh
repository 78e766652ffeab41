# Runs a command as one rank of a kernel, and reports on stderr its host before, and its CPU time after.
#   sh rank.sh DIRECTORY THREADS COMMAND...
directory=$1
[ "$2" = - ] || export OMP_NUM_THREADS="$2"
shift 2

# A host that cannot see the run's directory has a disk of its own at that path, which only we can clean.
sight=shared
if [ ! -d "$directory" ]; then
    sight=local
    directory=$directory.$$
    mkdir -m 700 "$directory" || exit
    trap 'cd /; rm -rf -- "$directory"' EXIT
    trap 'exit 143' HUP INT TERM
fi
cd "$directory" || exit

# Another user may have put a directory of their own at that path, with other inputs.
# If one that is made now is not private either, the file system keeps no owners, and nobody can tell.
is_private() { [ -O "$1" ] && case $(command -p stat -c %a "$1") in *00) ;; *) false ;; esac; }
if ! is_private . && ! { sample=$(command -p mktemp -d -p .) && ! is_private "$sample"; }; then
    echo "error: $directory has been replaced by a directory that another user can write to" >&2
    exit 1
fi

read -r host </proc/sys/kernel/hostname
echo "@longpole-rank $host $sight" >&2

"$@"
status=$?

# The shell reads this itself, so the times of its children there are the command's.
read -r stat </proc/self/stat
echo "@longpole-stat ${stat##*) }" >&2
exit $status
