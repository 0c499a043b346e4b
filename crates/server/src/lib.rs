//! The HTTP service: accounts, instances and permission requests.
