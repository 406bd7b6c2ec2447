//! Every branch of answering, on a scripted library, model and judge.

mod corrections;
mod facts;
mod figures;
mod fitting;
mod library;
mod scripted;
mod sections;
mod training;
