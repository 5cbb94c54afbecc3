"""A real browser for the agent, and the accounts that it may be signed in to."""

from stead.browser.accounts import Account, Accounts
from stead.browser.plugin import Browser

__all__ = ["Account", "Accounts", "Browser"]
