#!/bin/sh
# A one-node Slurm cluster on loopback, from Debian's slurm-wlm and munge, that lasts until this script is stopped.
# It keeps everything in FOLDER and touches no system service.
#
#     tests/runner/slurm.sh FOLDER [CONTROLLER_PORT NODE_PORT] &
#     export SLURM_CONF=FOLDER/slurm.conf
set -eu
PATH="$PATH:/usr/sbin"
mkdir -p "$1/state" "$1/spool"
folder=$(cd "$1" && pwd)
host=$(hostname -s)
user=$(id -un)

# The node claims more than it has, so that several tasks of an array run at once on any machine.
cat > "$folder/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=${2:-16817}
SlurmdPort=${3:-16818}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
KillWait=2
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
CONF
export SLURM_CONF="$folder/slurm.conf"

(umask 077 && head -c 128 /dev/urandom > "$folder/munge.key")
munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" 2> "$folder/munge.log" &
munge=$!
daemons=$munge
trap 'scancel --user "$user" || true; kill $daemons; wait' EXIT
trap 'exit' INT TERM
while [ ! -S "$folder/munge.socket" ]; do kill -0 $munge; sleep 0.1; done
slurmctld -D -c 2> /dev/null &
daemons="$daemons $!"
slurmd -D -N "$host" 2> /dev/null &
daemons="$daemons $!"
wait
