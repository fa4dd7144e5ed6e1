"""Reading numbers among tokens, without converting any.

From the bottom up: number words that no library parses (`spelled`), single numerals (`values`), numerals with signs
and decimals (`amounts`), `dates`, and everything that a stretch may mean, such as a time or a price (`quantities`).
"""
