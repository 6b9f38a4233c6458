//! The dashboard in a browser. Chromium takes seconds to start, so each test is a whole visit.

mod acting;
mod day_two;
mod home_lab;
mod looking;
mod proposal;
mod pulls;
mod screenshots;
mod signing_in;
mod truth;
mod visit;
