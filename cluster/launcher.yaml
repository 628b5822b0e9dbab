# An autoscaling cluster on AWS. From the repository's root, with boto3 and AWS credentials:
#   ray up cluster/launcher.yaml
#   ray dashboard cluster/launcher.yaml    # forwards the Jobs API to 127.0.0.1:8265
#   mfcgpe submit evaluate DATA --shots 5 --runs 2000 --workers 128
#   ray down cluster/launcher.yaml
# --workers is what makes it grow, here to 8 nodes of 16 CPUs. Without it a job takes the free CPUs.
cluster_name: mfcgpe
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: mfcgpe
  # A new node takes minutes, so a job must wait longer than usual for its first worker.
  run_options: ["--env MFCGPE_WAIT_SECONDS=900", "--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the driver only
    node_config:
      InstanceType: m7i.large
  worker:
    min_workers: 1
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: c7a.4xlarge
      InstanceMarketOptions: {MarketType: spot}  # a reclaimed node does not change the model

file_mounts:
  ~/mfcgpe-dist/pyproject.toml: pyproject.toml
  ~/mfcgpe-dist/README.md: README.md
  ~/mfcgpe-dist/mfcgpe_dist: mfcgpe_dist
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - pip install ~/mfcgpe-dist

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
