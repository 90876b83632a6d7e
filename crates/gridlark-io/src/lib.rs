//! Arrays to and from files, for Gridlark programs.
