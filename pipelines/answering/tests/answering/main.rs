//! Every branch of answering, on a scripted library, model and judge.

mod choosing;
mod computing;
mod corrections;
mod explaining;
mod facts;
mod figures;
mod fitting;
mod library;
mod scripted;
mod sections;
mod starter;
mod training;
mod verifying;
