//! The passes that both engines share.
