// `scripts/package` fills this repository.
pluginManagement {
    repositories {
        maven("../../target/dist/maven")
    }
}

dependencyResolutionManagement {
    repositories {
        maven("../../target/dist/maven")
    }
}
