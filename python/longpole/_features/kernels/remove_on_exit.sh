# Removes a run's directory once stdin closes, which it does however longpole ends.
# The last line on stdin names a process group that is still working there, or is empty.
#   sh remove_on_exit.sh DIRECTORY
trap '' HUP INT TERM USR1 USR2
group=
while read -r line; do group=$line; done

if [ -n "$group" ] && kill -TERM "-$group"; then
    sleep 2
    kill -KILL "-$group"
fi

# A program may leave read-only folders, and NFS keeps a hidden name for a file until it is closed.
rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; sleep 1; rm -rf -- "$1"; }
