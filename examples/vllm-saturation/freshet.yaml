# yaml-language-server: $schema=../../docs/freshet.schema.json
# Scale each vLLM model on whichever runs out first: room in the queue, or KV cache.
upstream:
  urls: [http://prometheus:9090]

signals:
  # vLLM has a series for each engine; `backend` makes those of one pod count as one backend.
  - name: llm_queue
    input: vllm:num_requests_waiting
    aggregation: sum
    by: [model_name]
    backend: [instance]

  # weighted_sum averages a pod's engines and adds up the pods. That makes the ratio a total,
  # like the queue, so that one metricType suits both.
  - name: llm_kv
    input: vllm:kv_cache_usage_perc
    aggregation: weighted_sum
    by: [model_name]
    backend: [instance]

  # 100 for each replica that is needed, where one takes 3 waiting requests or a 70% full cache.
  - name: llm_saturation
    saturation: {llm_queue: 3, llm_kv: 0.7}
