# Runs a command as one rank of a kernel, and then reports its host and CPU time on stderr.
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

"$@"
status=$?

# These two files are read by the shell itself, so the times in the second are the command's alone.
read -r host </proc/sys/kernel/hostname
read -r stat </proc/self/stat
echo "@longpole-rank $host $sight ${stat##*) }" >&2
exit $status
