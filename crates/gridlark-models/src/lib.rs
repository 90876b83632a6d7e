//! The models that ship with Gridlark.
