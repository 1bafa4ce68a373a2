"""Do people keep a way of taking turns from one conversation to the next? After Laskowski's stochastic styles."""
