"""Reading numbers among tokens, without converting any.

From the bottom up: the value of some tokens (`values`), single numerals in a text (`numerals`), amounts with signs
and decimals (`amounts`), and everything that a stretch may mean, such as a time or a price (`quantities`).
"""
