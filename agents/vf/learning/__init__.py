"""How the networks learn and are fitted, in torch. Playing needs none of this."""
