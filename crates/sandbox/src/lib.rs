//! The boundary around each user, and the local launcher that builds it.
