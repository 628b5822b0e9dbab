#!/bin/bash
# Runs any mfcgpe command that trains on a Ray cluster made of the allocated nodes.
# With the project's environment activated:
#   sbatch cluster/slurm.sh fit DATA --out model.json --islands 32 --checkpoint checkpoint
#SBATCH --job-name=mfcgpe
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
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
    # Ray makes the same folder on every node.
    timeout 20 srun --overlap rm -rf "$scratch" 2>/dev/null || true
}
trap finish EXIT

# With this file in its home, the head asks no cloud metadata addresses.
echo "{}" >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch ray start --head --block --port "$port" --temp-dir "$scratch" \
    --num-cpus "$SLURM_CPUS_ON_NODE" --include-dashboard false >&2 &
started+=($!)
until [[ -s $scratch/ray_current_cluster ]]; do
    kill -0 "${started[0]}" 2>/dev/null || { echo "The Ray head did not start." >&2; exit 1; }
    sleep 1
done

# One step for each node, so that losing a node ends only its own step.
for node in "${nodes[@]:1}"; do
    # shellcheck disable=SC2016  # the count is read on that node: nodes may differ
    srun --nodes 1 --ntasks 1 --nodelist "$node" --whole --cpu-bind none bash -c \
        'exec ray start --block --address "$0" --num-cpus "$SLURM_CPUS_ON_NODE"' "$address" >&2 &
    started+=($!)
done

# The work is planned for the CPUs that are there at its start. A node that is later still joins in.
python - "$address" "${#nodes[@]}" >&2 <<'END'
import sys, time
from mfcgpe_dist.distributed.session import ray, ray_session

with ray_session(sys.argv[1], cpus=0):
    deadline = time.monotonic() + 60
    while len(ray.nodes()) < int(sys.argv[2]) and time.monotonic() < deadline:
        time.sleep(0.5)
    cpus = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes()]
    print(f"Ray has {len(cpus)} of {sys.argv[2]} nodes, with {sum(cpus)} CPUs.")
END

mfcgpe "$@" --address "$address"
