#!/bin/busybox sh
# shellcheck shell=dash
# The emulated machine's only program. It sends /results out through the second serial port.
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
# Lazy binding would use XSAVEC, which the kernel has been told to avoid.
export PATH=/bin LD_LIBRARY_PATH=/lib LD_BIND_NOW=1

# record NAME COMMAND...
record() {
    name=$1
    shift
    "$@" >"/results/$name.log" 2>&1
    echo $? >"/results/$name.status"
    echo "$name: status $(cat "/results/$name.status")"
}

cd /tmp || exit
record version costate --version
read -r jobs </chosen
for job in $jobs; do
    record "$job" costate run "/jobs/$job.yaml" -o "/results/$job.h5" --quiet
done
for unit in /units/*; do
    if [ -f "$unit" ]; then record "${unit##*/}" "$unit"; fi
done
{
    stty raw 115200 <&1
    tar -czf - -C /results .
} 1<>/dev/ttyS1
poweroff -f
