plugins {
    application
    kotlin("jvm") version "2.2.21"
    id("rsc.renderscript") version "0.1.0"
}

application {
    mainClass = "com.example.levels.LevelsKt"
}
