plugins {
    application
    id("rsc.renderscript") version "0.1.0"
}

application {
    mainClass = "com.example.sketch.Sketch"
}
