pub(crate) mod gateway;
pub(crate) mod home;
pub(crate) mod provider;
pub(crate) mod real;
pub(crate) mod setups;
