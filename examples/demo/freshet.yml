# The demo names its Prometheus with --upstream.
signals:
  - name: llm_queue
    input: vllm:num_requests_waiting
    aggregation: sum
    absent: zero
    # The demo scrapes each second. The default, 4 scrapes but at least 15s, suits a real fleet.
    max_age: 4s
