from aggregator.jobs.sweeps import Sweep, register

register(Sweep("images", "digest.images.top_story.sweep"))
