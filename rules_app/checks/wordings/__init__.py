"""The plain wordings of rules about calls and commands, and the checks that say the same. No database here.

A wording must account for every word of its rule, but for a reason or a title.
"""
