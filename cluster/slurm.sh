#!/bin/bash
# Runs any mfcgpe command that trains on a Ray cluster made of the allocated nodes.
# With the project's environment activated:
#   sbatch cluster/slurm.sh fit DATA --out model.json --islands 32 --checkpoint checkpoint
#SBATCH --job-name=mfcgpe
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --time=02:00:00
set -euo pipefail

# This script runs on the first node, which becomes the head.
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=${MFCGPE_RAY_PORT:-6379}
address=${nodes[0]}:$port

RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex(32))")
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled://

scratch=$(mktemp -d /tmp/mfcgpe-XXXXXX)
started=()
finish() {
    kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$scratch"
}
trap finish EXIT

# With this file in its home, the head asks no cloud metadata addresses.
echo "{}" >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch ray start --head --block --port "$port" --temp-dir "$scratch" \
    --include-dashboard false >&2 &
started+=($!)
until [[ -s $scratch/ray_current_cluster ]]; do
    kill -0 "${started[0]}" 2>/dev/null || { echo "The Ray head did not start." >&2; exit 1; }
    sleep 1
done

# One step for each node, so that losing a node ends only its own step. The search does not
# wait for these: each gets work once it has joined.
for node in "${nodes[@]:1}"; do
    srun --nodes 1 --ntasks 1 --nodelist "$node" --cpus-per-task "$SLURM_CPUS_ON_NODE" \
        ray start --block --address "$address" >&2 &
    started+=($!)
done

mfcgpe "$@" --address "$address"
