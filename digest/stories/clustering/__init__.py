"""The clustering algorithm that groups items into stories."""
