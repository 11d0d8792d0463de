"""Accuracy after 0, 5, 20 and 100 examples of each class, over five seeds. Usage: categories.py FILE..."""

import sys
from statistics import fmean

import rig
from django.core.management import call_command

from digest.calibration import embeddings, jsonl
from digest.calibration.evaluation.categories import learn_and_measure
from digest.stories import grouping

call_command("migrate", verbosity=0)
print("With", "the embedding model." if grouping.ensure_embedding_model() else "words alone.")
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        examples = jsonl.read_examples(file, "categories", "person")
    embeddings.embed_examples(examples)
    print(path)
    for each in (0, 5, 20, 100):
        results = [learn_and_measure(examples, each, seed) for seed in range(5 if each else 1)]
        scores = [result["accuracy"] for result in results]
        # The learner's constants were chosen on the first, third, fifth... lines of the two files in the manual.
        others = [
            mark for result in results for e in examples[1::2] if (mark := result["marks"].get(e.key)) is not None
        ]
        spread = f"{min(scores):.3f} to {max(scores):.3f}"
        print(f"  {each:>3} each: {fmean(scores):.3f} ({spread}); on every second line {fmean(others):.3f}")
rig.print_machine_info()
