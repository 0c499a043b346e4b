//! The long-lived process inside one user's boundary.
