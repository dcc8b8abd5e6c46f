#!/bin/bash
# Usage: tests/slurm/slurm_cluster.sh COMMAND...
# Runs a command beside a private three-node SLURM (Debian's slurm-wlm and munge), or exits 77 where
# that cannot be done. The cluster has namespaces of its own, with no route out, and its files are
# in a private /run. The kernel ends all of it when this script ends, however that happens.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly HOME_FOLDER=/run/cluster NODES=(1 2 3)
readonly ISOLATE=(unshare --net --uts --ipc --mount-proc --pid --kill-child)

skip() {
    echo "The SLURM cluster is skipped: $1" >&2
    exit 77
}

isolate() {
    for program in munged mungekey slurmctld slurmd sbatch ip unshare setpriv; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
    "${ISOLATE[@]}" sh -c 'mount -t tmpfs tmpfs /run && ip link add switch type bridge &&
        ip link add port type veth peer name eth0' 2>/dev/null || skip "namespaces are not allowed here"
    setpriv --pdeathsig KILL "${ISOLATE[@]}" "$BASH" "$0" --isolated "$@" <&0 &
    wait $!
}

lay_out_network() {
    hostname head
    printf '%s\n' '127.0.0.1 localhost' '10.77.0.254 head' >"$HOME_FOLDER/hosts"
    ip link set lo up
    ip link add switch type bridge
    ip address add 10.77.0.254/24 dev switch
    ip link set switch up
    for i in "${NODES[@]}"; do
        echo "10.77.0.$i node$i" >>"$HOME_FOLDER/hosts"
        ip netns add "node$i"
        ip link add "port$i" type veth peer name eth0 netns "node$i"
        ip link set "port$i" master switch up
        ip -n "node$i" address add "10.77.0.$i/24" dev eth0
        ip -n "node$i" link set eth0 up
        ip -n "node$i" link set lo up
    done
    mount --bind "$HOME_FOLDER/hosts" /etc/hosts
}

# A requeued job waits until its credential has expired, so that is made short.
configure() {
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=$HOME_FOLDER/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$HOME_FOLDER/state
SlurmctldPidFile=$HOME_FOLDER/head.pid
SlurmctldLogFile=$HOME_FOLDER/head.log
SlurmdSpoolDir=$HOME_FOLDER/%n/spool
SlurmdPidFile=$HOME_FOLDER/%n.pid
SlurmdLogFile=$HOME_FOLDER/%n.log
TmpFS=$HOME_FOLDER/%n/tmp
DefMemPerCPU=500
EnforcePartLimits=ALL
NodeName=node[1-3] CPUs=4 RealMemory=8000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=all Nodes=ALL Default=YES State=UP PreemptMode=OFF
PartitionName=cancel Nodes=ALL PreemptMode=CANCEL GraceTime=5
PartitionName=requeue Nodes=ALL PreemptMode=REQUEUE GraceTime=5
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
CONF
}

start_daemons() {
    mungekey --create --keyfile="$HOME_FOLDER/munge.key"
    munged --force --socket="$HOME_FOLDER/munge.socket" --key-file="$HOME_FOLDER/munge.key" \
        --pid-file="$HOME_FOLDER/munge.pid" --log-file="$HOME_FOLDER/munge.log" \
        --seed-file="$HOME_FOLDER/munge.seed"
    slurmctld
    for i in "${NODES[@]}"; do
        mkdir -p "$HOME_FOLDER/node$i"/{spool,tmp}
        nsenter --net="/run/netns/node$i" unshare --uts sh -c "hostname node$i && slurmd -N node$i"
    done
}

await_nodes() {
    until [[ $(sinfo --noheader --format='%D %t' 2>/dev/null) == '3 idle' ]]; do
        if ((SECONDS > 60)); then
            tail "$HOME_FOLDER"/*.log >&2
            echo "The SLURM cluster did not start" >&2
            exit 1
        fi
        sleep 0.2
    done
}

if [[ ${1:?name a command to run} != --isolated ]]; then
    isolate "$@"
    exit
fi
shift
unset "${!SLURM_@}" "${!SBATCH_@}"
export SLURM_CONF=$HOME_FOLDER/slurm.conf
mount -t tmpfs -o mode=755 tmpfs /run
mkdir "$HOME_FOLDER"
lay_out_network
configure
start_daemons </dev/null >&2
await_nodes
"$@"
exit # keeps this shell as process 1, which reaps the daemons' children
