// `scripts/package` fills this repository.
pluginManagement {
    repositories {
        maven("../../target/dist/maven")
        google()
        mavenCentral()
    }
}

dependencyResolutionManagement {
    repositories {
        maven("../../target/dist/maven")
        google()
        mavenCentral()
    }
}
