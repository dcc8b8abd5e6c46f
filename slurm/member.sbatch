#!/bin/bash
#SBATCH --job-name=costate-member --requeue --open-mode=append
# One member of a sweep or scaling study, as a task of a job array: member.sbatch FOLDER.
# FOLDER/N.args holds costate's arguments, each ended by a zero byte.

member=${1:?name the folder of the study}/$SLURM_ARRAY_TASK_ID
exec >>"$member.log" 2>&1
# shellcheck source=slurm/common.sh
source "${COSTATE_SLURM:?must name the folder of this script}/common.sh" && load_site || exit 2
mapfile -d '' -t arguments <"$member.args" || exit 2
# An earlier attempt's status stands only if it was of a finished result that is still there.
if [[ ! -e $member.h5 ]] || ! grep -qsx '[03]' "$member.status"; then rm -f "$member.status"; fi
launch "${arguments[@]}"
status=$?
echo "$status" >"$member.status"
requeue_if_stopped "$status"
exit "$status"
