// `scripts/package` fills this repository.
pluginManagement {
    repositories {
        maven("../../target/dist/maven")
        mavenCentral()
    }
}

dependencyResolutionManagement {
    repositories {
        maven("../../target/dist/maven")
        mavenCentral()
    }
}
