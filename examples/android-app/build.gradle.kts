plugins {
    id("com.android.application") version "8.13.0"
    id("rsc.renderscript") version "0.1.0"
}

android {
    namespace = "com.example.photo"
    compileSdk = 36

    defaultConfig {
        minSdk = 24
        targetSdk = 36
    }
}
