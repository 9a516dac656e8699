//! A real host in a throwaway home, against a scripted provider. `drill` and the tests share it.

pub mod npm;
pub mod provider;
pub mod sandbox;
pub mod session;
