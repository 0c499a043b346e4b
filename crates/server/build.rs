fn main() {
    // The migrations are embedded, and Cargo would not notice a new one.
    println!("cargo::rerun-if-changed=../../migrations");
    // Queries are checked against `.sqlx/`, so a DATABASE_URL that is meant for running does not affect the build.
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE_DIR");
    if std::env::var_os("SQLX_OFFLINE_DIR").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
}
