//! The dashboard in a browser. Chromium takes seconds to start, so each test is a whole visit.

mod acting;
mod home_lab;
mod looking;
mod screenshots;
mod signing_in;
mod visit;
