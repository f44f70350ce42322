package com.example.photo;

import android.content.Context;
import android.graphics.Bitmap;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;

/** A script and then a blur, written just as for Android's support library. */
final class Filter {
    private Filter() {
    }

    static Bitmap apply(Context context, Bitmap photo) {
        RenderScript rs = RenderScript.create(context);
        Allocation pixels = Allocation.createFromBitmap(rs, photo);
        Allocation tinted = Allocation.createTyped(rs, pixels.getType());

        ScriptC_sepia sepia = new ScriptC_sepia(rs);
        sepia.set_strength(0.8f);
        sepia.forEach_tint(pixels, tinted);

        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
        blur.setRadius(10);
        blur.setInput(tinted);
        blur.forEach(pixels);

        Bitmap result = Bitmap.createBitmap(photo.getWidth(), photo.getHeight(), Bitmap.Config.ARGB_8888);
        pixels.copyTo(result);
        pixels.destroy();
        tinted.destroy();
        return result;
    }
}
