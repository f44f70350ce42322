package com.example.levels

import android.content.Context
import androidx.renderscript.Allocation
import androidx.renderscript.Element
import androidx.renderscript.Float3
import androidx.renderscript.RenderScript
import androidx.renderscript.Type
import java.awt.image.BufferedImage
import java.io.File
import java.nio.ByteBuffer
import javax.imageio.ImageIO

/** Removes a photo's colour cast: `gradle run --args='photo.jpg balanced.png'`. */
fun main(arguments: Array<String>) {
    require(arguments.size == 2) { "usage: levels PHOTO OUT.png" }
    val photo = requireNotNull(ImageIO.read(File(arguments[0]))) { "${arguments[0]} is no image that Java can read" }

    val rs = RenderScript.create(null as Context?)
    val pixels = Allocation.createTyped(rs, Type.createXY(rs, Element.RGBA_8888(rs), photo.width, photo.height))
    pixels.copyFrom(photo.toRgba())

    val script = ScriptC_levels(rs)
    val total = script.reduce_total(pixels).get()
    val grey = (total.x + total.y + total.z) / 3
    val (red, green, blue) = listOf(total.x, total.y, total.z).map { grey / maxOf(it, 1f) }
    script.set_gain(Float3(red, green, blue))
    script.forEach_balance(pixels, pixels)

    ImageIO.write(pixels.toImage(), "png", File(arguments[1]))
}

private fun BufferedImage.toRgba(): ByteArray {
    val rgba = ByteBuffer.allocate(4 * width * height)
    getRGB(0, 0, width, height, null, 0, width).forEach { argb -> rgba.putInt(argb.rotateLeft(8)) }
    return rgba.array()
}

private fun Allocation.toImage(): BufferedImage {
    val rgba = ByteBuffer.wrap(ByteArray(bytesSize).also { copyTo(it) })
    val argb = IntArray(type.count) { rgba.int.rotateRight(8) }
    val image = BufferedImage(type.x, type.y, BufferedImage.TYPE_INT_ARGB)
    image.setRGB(0, 0, type.x, type.y, argb, 0, type.x)
    return image
}
