from aggregator.jobs.sweeps import Sweep, register

register(Sweep("model", "digest.llm_tasks.sweep", shared=True))
