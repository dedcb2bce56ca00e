# yaml-language-server: $schema=../../docs/freshet.schema.json
# One model served from pools of different sizes, each reporting its mean GPU utilisation.
upstream:
  urls: [http://prometheus:9090]

signals:
  # 60% on 2 replicas and 90% on 1 make 210: at a target of 70, that is 3 replicas.
  - name: gpu_load
    input: pool_gpu_utilization
    aggregation: weighted_sum
    backend: [pool]
    weight: pool_ready_replicas

  # The same pools give 70 here, where a plain avg() would say 75.
  - name: gpu_utilization
    input: pool_gpu_utilization
    aggregation: avg
    backend: [pool]
    weight: pool_ready_replicas
