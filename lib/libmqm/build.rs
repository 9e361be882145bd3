fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmqm_r.so");
    // Connections and thread destructors outlive a `dlclose`, so the code must too.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
