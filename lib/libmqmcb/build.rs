fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmqmcb.so");
    // So that `dlopen` finds libmqm_r.so in this library's own folder.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,$ORIGIN");
}
