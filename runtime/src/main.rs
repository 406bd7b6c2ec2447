fn main() -> std::process::ExitCode {
    ragwell::__main()
}
