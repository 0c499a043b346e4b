//! Real programs in real PTYs.

mod client;
mod input;
mod lifetime;
mod viewers;
