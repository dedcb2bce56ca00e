# freshet applies a change to this file within seconds, and keeps the old settings if the new ones
# are invalid. `freshet check FILE` validates it, and `freshet schema --markdown` lists every key.

# Only this machine can connect. Before opening it to others, consider the `server` section.
listen: 127.0.0.1:9490

upstream:
  urls: [http://127.0.0.1:9090]

# Without signals, every query is passed to the upstream and guarded.
#signals:
#  - name: llm_queue
#    input: vllm:num_requests_waiting
#    aggregation: sum
#    by: [model_name]
