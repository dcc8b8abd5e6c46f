# shellcheck shell=bash
# What the batch scripts and the submit command share. COSTATE_SLURM names this folder.

readonly STOPPED=75 KILLED_BY_USR1=138

# sbatch passes on the variables of any allocation that it is called from, and srun would obey them.
# Without these, a step takes its job's own memory and shape.
forget_other_allocation() {
    unset "${!SLURM_MEM_PER_@}"
    [[ ${SLURM_STEP_ID:-} ]] || return 0
    unset "${!SLURM_STEP@}" "${!SLURM_CPU_BIND@}" "${!SLURM_PTY_@}" SLURM_DISTRIBUTION PMIX_RANK
}

load_site() {
    forget_other_allocation
    # shellcheck source=slurm/site.conf
    source "$COSTATE_SLURM/site.conf" || return
    # shellcheck source=/dev/null
    [[ -z ${COSTATE_SITE:-} ]] || source "$COSTATE_SITE" || return
    ((${#modules[@]} == 0)) || module load "${modules[@]}" || return
    local installed=$COSTATE_SLURM/../../../bin/costate built=$COSTATE_SLURM/../build/costate
    [[ -z ${COSTATE:-} && -x $built ]] && COSTATE=$built
    [[ -z ${COSTATE:-} && -x $installed ]] && COSTATE=$installed
    COSTATE=${COSTATE:-costate}
}

# The last member of an array has the array's own number, which would name every member.
this_job() {
    if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
        echo "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    else
        echo "$SLURM_JOB_ID"
    fi
}

# SLURM's record of this job. Unlike squeue, scontrol obeys no filter in the user's environment.
describe_job() {
    local pause record
    for pause in 0 1 2 4; do
        sleep "$pause"
        record=$(scontrol show job "$(this_job)")
        [[ $record == *JobState=* ]] || continue
        echo "$record"
        return
    done
    return 1
}

# field RECORD NAME. The first line is left out, since it holds the job's name.
field() {
    [[ ${1#*$'\n'} =~ [[:space:]]$2=([^[:space:]]*) ]] && echo "${BASH_REMATCH[1]}"
}

# A running job shows the other states for a moment, as when it has just been sent a signal.
is_running() {
    [[ $(field "$1" JobState) =~ ^(RUNNING|SIGNALING|RESIZING|CONFIGURING)$ ]]
}

as_seconds() {
    [[ $1 =~ ^(([0-9]+)-)?([0-9]+):([0-9]+):([0-9]+)$ ]] || return
    local part=("${BASH_REMATCH[@]}")
    echo $((((10#0${part[2]} * 24 + 10#${part[3]}) * 60 + 10#${part[4]}) * 60 + 10#${part[5]}))
}

# The job's time left, less a tenth (5 to 120 s) for starting and saving; nothing if it has no limit.
time_limit_option() {
    local record limit used left margin
    if ! record=$(describe_job); then
        echo "costate: note: SLURM did not give the job's time limit, so the job will not be" \
            "requeued at it. Its work will be saved; submit it again to go on" >&2
        return
    fi
    limit=$(as_seconds "$(field "$record" TimeLimit)") || return 0
    used=$(as_seconds "$(field "$record" RunTime)") || used=$SECONDS
    left=$((limit - used))
    margin=$((left < 50 ? 5 : left > 1200 ? 120 : left / 10))
    left=$((left > margin ? left - margin : 1))
    echo "--time-limit=$((left / 60)):$((left % 60))"
}

# Runs costate with these arguments, and passes on a signal that reaches only the batch script.
launch() {
    local words=() word limit child status interrupted=yes
    for word; do
        # A later sitting must keep what the first one did.
        [[ $word == --force && ${SLURM_RESTART_COUNT:-0} -gt 0 ]] || words+=("$word")
    done
    limit=$(time_limit_option)
    "${launcher[@]}" "$COSTATE" ${limit:+"$limit"} "${words[@]}" &
    child=$!
    trap 'interrupted=yes; kill -USR1 "$child" 2>/dev/null' USR1 TERM
    while [[ $interrupted ]]; do
        interrupted=
        wait "$child"
        status=$?
    done
    # USR1 kills a process that has only just started, and so has nothing to save.
    return $((status == KILLED_BY_USR1 ? STOPPED : status))
}

requeue() {
    if ((${SLURM_RESTART_COUNT:-0} >= most_requeues)); then
        echo "costate: stopped after $most_requeues requeues. Submit it again to go on" >&2
    elif ! scontrol requeue "$(this_job)"; then
        echo "costate: SLURM would not requeue the job. Submit it again to go on" >&2
    fi
}

# SLURM applies PreemptMode only to a job that outlasts its grace time. Where the partition decides
# the mode, apply it now, and free the nodes. Elsewhere, wait for SLURM.
yield_to_preemption() {
    local mode=
    if [[ $(scontrol show config) == *preempt/partition_prio* ]]; then
        mode=$(field "$(scontrol show partition "$1")" PreemptMode)
    fi
    if [[ $mode == *REQUEUE* ]]; then
        requeue
        return
    fi
    echo "costate: pre-empted. Unless SLURM requeues the job, submit it again to go on" >&2
    trap - TERM
    while [[ $mode != *CANCEL* ]] && is_running "$(describe_job)"; do
        sleep 30
    done
}

# A cancelled job also stops with status 75, but is no longer RUNNING and must stay cancelled.
# A pre-empted one is RUNNING all through its grace time.
requeue_if_stopped() {
    local record
    [[ $1 == "$STOPPED" ]] || return 0
    if ! record=$(describe_job); then
        echo "costate: SLURM did not answer, so the job is not requeued. Submit it again to go on" >&2
    elif ! is_running "$record"; then
        return 0
    elif [[ $(field "$record" PreemptTime || echo None) != None ]]; then
        yield_to_preemption "$(field "$record" Partition)"
    else
        requeue
    fi
}
